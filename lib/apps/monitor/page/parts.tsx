// Small pieces that several views are made of. Preact puts every string in as text.
import type { ComponentChildren, CSSProperties, RenderableProps, VNode } from 'preact';
import type { Box, Layout, Size } from './layout.js';

/** The names that are true, for `class`. */
export const classes = (names: Record<string, boolean>): string =>
  Object.keys(names)
    .filter((name) => names[name])
    .join(' ');

export const Card = (props: RenderableProps<{ title: string; class?: string }>): VNode => (
  <section class={`card ${props.class ?? ''}`}>
    <h2>{props.title}</h2>
    {props.children}
  </section>
);

export const Refusal = ({ text }: { text: string }): VNode => (
  <p class="refusal" role="alert">
    {text || null}
  </p>
);

export const Notice = ({ text }: { text: string }): VNode => (
  <p class="notice" role="alert">
    {text || null}
  </p>
);

export const fact = (name: string, value: ComponentChildren, status?: string): VNode => (
  <div key={name} data-status={status}>
    <dt>{name}</dt>
    <dd>{value}</dd>
  </div>
);

/** By heading. */
export type TableColumns<Item> = Readonly<Record<string, (item: Item) => ComponentChildren>>;

export interface TableProps<Item> {
  readonly columns: TableColumns<Item>;
  /** One with an `id` keeps its row, so that a refresh takes neither focus nor selection. */
  readonly items: readonly (Item & { readonly id?: string })[];
  readonly label?: string;
  readonly chosenId?: string;
}

export const Table = <Item,>({ columns, items, label, chosenId }: TableProps<Item>): VNode => (
  <table aria-label={label}>
    <thead>
      <tr>
        {Object.keys(columns).map((heading) => (
          <th>{heading}</th>
        ))}
      </tr>
    </thead>
    <tbody>
      {items.map((item) => (
        <tr key={item.id} aria-current={chosenId && item.id === chosenId ? true : undefined}>
          {Object.values(columns).map((cellOf) => (
            <td>{cellOf(item)}</td>
          ))}
        </tr>
      ))}
    </tbody>
  </table>
);

const sized = ({ width, height }: Size) => ({ width: `${width}px`, height: `${height}px` });

/** The style that puts a child of a `Canvas` in its place. */
export const placed = (box: Box | undefined): CSSProperties | undefined =>
  box && { ...sized(box), left: `${box.x - box.width / 2}px`, top: `${box.y - box.height / 2}px` };

/** A graph's edges, under its nodes. */
export const Canvas = ({ layout, children }: RenderableProps<{ layout: Layout }>): VNode => (
  <div class="canvas" style={sized(layout)}>
    <svg aria-hidden>
      {layout.edges.map(({ path, isDashed }) => (
        <path d={path} class={classes({ dashed: isDashed })} />
      ))}
    </svg>
    {children}
  </div>
);
