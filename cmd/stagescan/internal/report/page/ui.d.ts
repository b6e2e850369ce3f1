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

declare const ui: {
  el(tag: string, attributes: Record<string, unknown> | null, ...children: Content[]): HTMLElement;
  table(table: Table): HTMLElement;
  /** Whether the reader has come to this entry of the history by a link, and not by Back or a reload. */
  firstVisit: boolean;
  /** Keeps apart the states of what one document shows under different addresses. */
  scope: string;
  keep<T extends object>(name: string, initial: T): [T, () => void];
};
