// A notebook's line to the checker in its kernel. The other end is workbench/editor.py.
import { NotebookPanel } from "@jupyterlab/notebook";
import { Kernel } from "@jupyterlab/services";

const TARGET = "gpukernel";
const LISTEN = "__import__('workbench.editor').editor.listen()";

/** Lines are the editor's. Columns count characters, from 1. */
export interface Span {
  line: number;
  column: number;
  end_line: number;
  end_column: number;
}

export interface Mark extends Span {
  severity: "error" | "warning" | "note";
  group: string | null;
  message: string;
  help: string | null;
  /** The edits that do what `help` says, if they are known. */
  fixes: (Span & { text: string })[];
}

type Show = (text: string, marks: Mark[]) => void;

/** It asks about one cell at a time, so that a busy kernel finds one question waiting and not hundreds. */
export class Checker {
  private readonly editors = new Map<string, Show>();
  private readonly stale = new Set<string>();
  private comm: Kernel.IComm | null = null;
  private state: "closed" | "opening" | "ready" | "asking" | "unavailable" = "closed";
  private generation = 0;

  constructor(private readonly panel: NotebookPanel) {
    const session = panel.sessionContext;
    session.kernelChanged.connect(() => this.reset());
    session.connectionStatusChanged.connect(() => this.reset());
    session.statusChanged.connect((_, status) => {
      if (/starting|dead/.test(status)) this.reset();
      if (status === "idle") this.advance();
    });
  }

  /** Returns a function that ends it. */
  watch(cell: string, show: Show): () => void {
    this.editors.set(cell, show);
    this.check(cell);
    return () => this.editors.get(cell) === show && this.editors.delete(cell);
  }

  check(cell: string): void {
    this.stale.add(cell);
    this.advance();
  }

  /** A cell may have found a race, defined a rule or installed the workbench. */
  afterRunning(): void {
    if (this.state === "unavailable") this.state = "closed";
    this.editors.forEach((_, cell) => this.check(cell));
  }

  private reset(): void {
    this.generation += 1;
    this.state = "closed";
    this.afterRunning();
  }

  private advance(): void {
    const kernel = this.panel.sessionContext.session?.kernel;
    if (kernel?.connectionStatus !== "connected" || kernel.status !== "idle" || !this.stale.size) return;
    if (this.state === "closed") void this.open(kernel);
    if (this.state !== "ready") return;
    const cell = [...this.stale].pop()!;
    const models = [...(this.panel.model?.cells ?? [])].filter((model) => model.type === "code");
    const position = models.findIndex((model) => model.id === cell);
    this.stale.delete(cell);
    if (position < 0) return this.advance();
    const texts = models.slice(0, position + 1).map((model) => model.sharedModel.getSource());
    this.state = "asking";
    this.comm!.send({ cell, texts: texts.filter((text, index) => index === position || /^\s*%/m.test(text)) });
  }

  private async open(kernel: Kernel.IKernelConnection): Promise<void> {
    const generation = this.generation;
    this.state = "opening";
    const request = { code: LISTEN, silent: true, store_history: false, stop_on_error: false };
    const reply = await kernel.requestExecute(request).done.catch(() => null);
    if (generation !== this.generation) return;
    if (reply?.content.status !== "ok") {
      this.state = reply?.content.status === "error" ? "unavailable" : "closed";
      return;
    }
    this.comm = kernel.createComm(TARGET);
    this.comm.onMsg = ({ content }) => this.hear(content.data as { cell: string; text?: string });
    this.comm.open();
    this.state = "ready";
    this.advance();
  }

  private hear({ cell, text, marks = [] }: { cell: string; text?: string; marks?: Mark[] }): void {
    if (text === undefined) return this.check(cell); // its report's toggles have changed
    this.editors.get(cell)?.(text, marks);
    if (this.state === "asking") this.state = "ready";
    this.advance();
  }
}
