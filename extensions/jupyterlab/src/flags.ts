// A click on the flags that a report's controls offer adds them to the magic's line.
import { Notebook } from "@jupyterlab/notebook";

/** The magic's line up to its comment or its end. A quotation may hold a `#`. */
const OPTIONS = /^\s*%%gpukernel\b(?:"[^"\n]*"|'[^'\n]*'|(?![ \t]*(?:#|$)|(?<=\);?)[ \t]*\/\/[^)\n]*$).)*/m;

export function addFlags(notebook: Notebook, event: MouseEvent): void {
  const flags = (event.target as Element).closest<HTMLElement>(".gpukernel-flags");
  const cell = flags && notebook.widgets.find((each) => each.node.contains(flags))?.model.sharedModel;
  const line = cell && OPTIONS.exec(cell.getSource());
  if (!line || line[0].endsWith(` ${flags.textContent}`)) return;
  const end = line.index + line[0].length;
  cell.updateSource(end, end, ` ${flags.textContent}`);
}
