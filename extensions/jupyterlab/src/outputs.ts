// Outputs that outlast their kernel or their page. The other end is workbench/notebook/hosts.py.
import { CodeCellModel } from "@jupyterlab/cells";
import { NotebookPanel } from "@jupyterlab/notebook";
import { IRenderMime } from "@jupyterlab/rendermime";
import { KernelMessage } from "@jupyterlab/services";
import { Panel } from "@lumino/widgets";

const OURS = "application/vnd.gpukernel.widget+json";
const WIDGET = "application/vnd.jupyter.widget-view+json";
const STILL = "text/html";
const RANK = -20; // before that of Jupyter's widgets
const PAUSE = 300; // milliseconds between looks at the kernel's comms, which have no signal

/** Shows a widget while its model lives in the kernel, and otherwise its still picture, if it has one. */
class WidgetOrStill extends Panel implements IRenderMime.IRenderer {
  private model: IRenderMime.IMimeModel | null = null;
  private shown: unknown = null;
  private readonly timer = setInterval(() => void this.choose(), PAUSE);

  constructor(private readonly panel: NotebookPanel) {
    super();
  }

  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.model = model;
    return this.choose();
  }

  dispose(): void {
    clearInterval(this.timer);
    super.dispose();
  }

  private async choose(): Promise<void> {
    if (!this.model) return;
    const { rendermime } = this.panel.content;
    const id = (this.model.data[WIDGET] as { model_id: string }).model_id;
    const isLive = this.panel.sessionContext.session?.kernel?.hasComm(id) && rendermime.mimeTypes.includes(WIDGET);
    const wanted = isLive ? id : this.model.data[STILL];
    if (wanted === this.shown) return;
    this.shown = wanted;
    [...this.widgets].forEach((widget) => widget.dispose());
    if (!wanted) return;
    const renderer = rendermime.createRenderer(isLive ? WIDGET : STILL);
    this.addWidget(renderer);
    await renderer.renderModel(this.model);
  }
}

const nameOf = (metadata: unknown) => (metadata as { gpukernel?: { output?: string } }).gpukernel?.output;

/** Jupyter knows an output's `display_id` only until the page is reloaded. Ours carry their name in their metadata. */
function update(panel: NotebookPanel, { data, metadata }: KernelMessage.IUpdateDisplayDataMsg["content"]): void {
  const name = nameOf(metadata);
  for (const cell of name ? (panel.model?.cells ?? []) : []) {
    if (!(cell instanceof CodeCellModel)) continue;
    for (let index = 0; index < cell.outputs.length; index++) {
      const output = cell.outputs.get(index);
      if (nameOf(output.metadata) === name && JSON.stringify(output.data) !== JSON.stringify(data))
        cell.outputs.set(index, { output_type: "display_data", data, metadata });
    }
  }
}

export function keepOutputs(panel: NotebookPanel): void {
  const createRenderer = () => new WidgetOrStill(panel);
  panel.content.rendermime.addFactory({ safe: true, mimeTypes: [OURS], createRenderer }, RANK);
  panel.sessionContext.iopubMessage.connect((_, message) => {
    if (KernelMessage.isUpdateDisplayDataMsg(message)) update(panel, message.content);
  });
}
