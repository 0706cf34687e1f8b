// Diagnostics in the editor: underlined, with their message on hover, and fresh after each pause in typing.
import { Extension, StateEffect, StateField, Text } from "@codemirror/state";
import {
  closeHoverTooltips,
  Decoration,
  DecorationSet,
  EditorView,
  hoverTooltip,
  tooltips,
  ViewPlugin,
} from "@codemirror/view";
import { Checker, Mark } from "./checker";

const PAUSE = 300; // milliseconds

const replaceMarks = StateEffect.define<DecorationSet>();

const underlined = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, change) =>
    change.effects.find((effect) => effect.is(replaceMarks))?.value ?? marks.map(change.changes),
  provide: (field) => EditorView.decorations.from(field),
});

/** The editor counts UTF-16 units, of which a character may have two. */
export function offset(doc: Text, line: number, column: number): number {
  const { from, text } = doc.line(Math.min(Math.max(line, 1), doc.lines));
  return from + [...text].slice(0, Math.max(column - 1, 0)).join("").length;
}

function decorations(doc: Text, marks: Mark[]): DecorationSet {
  const ranges = marks.map((mark) => {
    let from = offset(doc, mark.line, mark.column);
    let to = offset(doc, mark.end_line, mark.end_column);
    if (to <= from) {
      // A place between characters, such as that of a missing semicolon.
      if (from === doc.lineAt(from).to) from = doc.sliceString(0, from).trimEnd().length - 1;
      to = from + 1;
    }
    return Decoration.mark({ class: `gpukernel-${mark.severity}`, mark, doc }).range(from, to);
  });
  return Decoration.set(ranges, true);
}

function fixButton(view: EditorView, mark: Mark): HTMLElement {
  const { doc } = view.state;
  const changes = mark.fixes.map((fix) => ({
    from: offset(doc, fix.line, fix.column),
    to: offset(doc, fix.end_line, fix.end_column),
    insert: fix.text,
  }));
  const onclick = () => {
    if (doc.eq(view.state.doc)) view.dispatch({ changes, effects: closeHoverTooltips });
    view.focus();
  };
  return Object.assign(document.createElement("button"), { textContent: `Fix: ${mark.help}`, onclick });
}

const messages = hoverTooltip((view, position) => {
  const dom = Object.assign(document.createElement("div"), { className: "gpukernel-hover" });
  const add = (textContent: string) => dom.append(Object.assign(document.createElement("div"), { textContent }));
  view.state.field(underlined).between(position, position, (_from, _to, decoration) => {
    const mark: Mark = decoration.spec.mark;
    add(`${mark.severity}: ${mark.message}${mark.group ? ` [${mark.group}]` : ""}`);
    // A fix's places hold only for the text that was checked.
    if (mark.fixes.length && decoration.spec.doc.eq(view.state.doc)) dom.append(fixButton(view, mark));
    else if (mark.help) add(`help: ${mark.help}`);
  });
  return dom.childElementCount ? { pos: position, create: () => ({ dom }) } : null;
});

/** `find` gives the checker of the cell's notebook, once the cell is in one. */
export function underlines(cell: string, find: () => Checker | undefined): Extension {
  const asking = ViewPlugin.define((view) => {
    let unwatch: (() => void) | undefined;
    const show = (text: string, marks: Mark[]) => {
      const { doc } = view.state;
      if (text === doc.toString()) view.dispatch({ effects: replaceMarks.of(decorations(doc, marks)) });
    };
    const ask = () => (unwatch ? find()?.check(cell) : (unwatch = find()?.watch(cell, show)));
    let timer = setTimeout(ask, PAUSE);
    return {
      update({ docChanged }) {
        if (!docChanged) return;
        clearTimeout(timer);
        timer = setTimeout(ask, PAUSE);
      },
      destroy() {
        clearTimeout(timer);
        unwatch?.();
      },
    };
  });
  return [underlined, messages, asking, tooltips({ parent: document.body })]; // a cell would clip them
}
