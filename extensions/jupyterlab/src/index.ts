import { Compartment, EditorState, Extension, Prec } from "@codemirror/state";
import { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { CodeEditor } from "@jupyterlab/codeeditor";
import { EditorExtensionRegistry, IEditorExtensionRegistry } from "@jupyterlab/codemirror";
import { INotebookTracker, NotebookActions, NotebookPanel } from "@jupyterlab/notebook";
import { Checker } from "./checker";
import { addFlags } from "./flags";
import { languageOf } from "./languages";
import { keepOutputs } from "./outputs";
import { goToPlace } from "./places";
import { underlines } from "./underlines";

/** While the editor holds a kernel's cell, its language outranks Python, and it is checked. */
function followingTheText(initial: string, checking: Extension): Extension {
  const compartment = new Compartment();
  let language = languageOf(initial);
  const extensions = () => (language ? [Prec.highest(language), checking] : []);
  const follow = EditorState.transactionExtender.of(({ docChanged, newDoc }) => {
    const before = language;
    if (docChanged) language = languageOf(newDoc.toString());
    return language === before ? null : { effects: compartment.reconfigure(extensions()) };
  });
  return [compartment.of(extensions()), follow];
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: "gpukernel-workbench:editor",
  description: "Highlights and checks %%gpukernel cells as you type.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, INotebookTracker],
  activate(_, editors: IEditorExtensionRegistry, notebooks: INotebookTracker) {
    const checkers = new WeakMap<NotebookPanel, Checker>();
    notebooks.widgetAdded.connect((_, panel) => {
      checkers.set(panel, new Checker(panel));
      keepOutputs(panel);
      panel.content.node.addEventListener("click", (event) => {
        addFlags(panel.content, event);
        void goToPlace(panel.content, event);
      });
    });
    NotebookActions.executed.connect((_, { notebook }) => {
      checkers.get(notebook.parent as NotebookPanel)?.afterRunning();
    });

    const checkerOf = (model: CodeEditor.IModel) => {
      const panel = notebooks.find(({ content }) => content.widgets.some((cell) => cell.model === model));
      return panel && checkers.get(panel);
    };
    editors.addExtension({
      name: "gpukernel",
      factory: ({ model }) => {
        const cell = model.sharedModel as { id?: string; cell_type?: string };
        if (cell.cell_type !== "code" || !cell.id) return null;
        const checking = underlines(cell.id, () => checkerOf(model));
        return EditorExtensionRegistry.createImmutableExtension(
          followingTheText(model.sharedModel.getSource(), checking),
        );
      },
    });
  },
};

export default plugin;
