// The types of the global that the pages' scripts share. They are for the type checker alone.

type Content = Node | string | null | undefined | false | Content[];

interface Link {
  text: string;
  href?: string;
}

interface Cell extends Link {
  color?: string;
  badge?: string;
  tone?: string;
  links?: Link[];
  note?: string;
  more?: string;
}

interface Column {
  label: string;
  unit?: string;
  className?: string;
  href?: string;
  sorted?: string;
  render?: (cell: Cell) => Content;
  text?: (cell: Cell) => string | null;
}

interface Table {
  label: string;
  columns: Column[];
  rows: unknown[][];
  pageSize?: number;
  fixed?: boolean;
}

type StepFigure =
  | "batch_ms" | "longest_batch_ms" | "input_rows_per_second" | "processed_rows_per_second"
  | "backlog_records" | "backlog_bytes" | "watermark_lag_ms" | "state_rows";

interface ChartedStream {
  label: string;
  trigger_ms: number | null;
  past: { usual_batch_ms: number | null };
  steps: ({ at: string; batches: number; overruns: number } & Record<StepFigure, number | null>)[];
}

declare const ui: {
  data: unknown;
  chart(chart: object): HTMLElement;
  streamCharts: (streams: ChartedStream[]) => Content;
  el(tag: string, attributes: Record<string, unknown> | null, ...children: Content[]): HTMLElement;
  table(table: Table): HTMLElement;
  /** Whether the reader has come to this entry of the history by a link, and not by Back or a reload. */
  firstVisit: boolean;
  /** Keeps apart the states of what one document shows under different addresses. */
  scope: string;
  keep<T extends object>(name: string, initial: T): [T, () => void];
};
