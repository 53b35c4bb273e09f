// @ts-check
// Building elements. An agent's text only ever becomes a text node.
"use strict";

/**
 * @typedef {string | Node | undefined | null | false} Child
 * What the address holds. `step` is a place among the session's steps, and `q` a search.
 * @typedef {{session?: string, host?: string, step?: number, finding?: string, q?: string, only?: string, kind?: string}} Place
 */

/** @type {(id: string) => HTMLElement} */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Spells out controls, direction marks and all else that can't be seen, except line breaks and tabs.
 * @type {(text: string) => string}
 */
const visible = (text) =>
  text.replace(/(?![\n\t])[\p{C}\p{Zl}\p{Zp}]/gu, (mark) => `\\u${(mark.codePointAt(0) ?? 0).toString(16).padStart(4, "0")}`);

/** @type {(tag: string, style: string, ...children: Child[]) => HTMLElement} */
const make = (tag, style, ...children) => {
  const element = document.createElement(tag);
  element.className = style;
  for (const child of children) if (child) element.append(typeof child === "string" ? visible(child) : child);
  return element;
};

/** @type {(id: string, children: Child[]) => void} */
const fill = (id, children) => part(id).replaceChildren(...make("div", "", ...children).childNodes);

/** @type {(id: string, element: HTMLElement) => HTMLElement} */
const withId = (id, element) => Object.assign(element, { id });

/** @type {(place: Place) => string} */
const addressOf = (place) => {
  const given = Object.entries(place).filter(([, value]) => value !== undefined && value !== "");
  return `#${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
};

/** @type {() => Place} */
const currentPlace = () => {
  const { step, ...rest } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { ...rest, step: step === undefined ? undefined : Number(step) };
};

/** @type {(place: Place) => void} */
const go = (place) => location.assign(addressOf(place));

/** @type {(place: Place, style: string, ...children: Child[]) => HTMLElement} */
const link = (place, style, ...children) => Object.assign(make("a", style, ...children), { href: addressOf(place) });

/**
 * Labelled lines. A label with no line is left out.
 * @type {(rows: Record<string, Child[]>) => HTMLElement}
 */
const facts = (rows) => {
  const list = make("dl", "");
  for (const [label, lines] of Object.entries(rows)) {
    const given = lines.filter(Boolean).map((line) => make("div", "", line));
    if (given.length) list.append(make("dt", "", label), make("dd", "", ...given));
  }
  return list;
};

/**
 * Shows the first items, with a button for each further lot.
 * @template T
 * @param {T[]} items @param {number} lot @param {(item: T) => Child} render
 */
const paged = (items, lot, render) => {
  const list = make("div", "");
  const more = make("button", "more");
  let shown = 0;
  const showMore = () => {
    const next = items.slice(shown, shown ? shown * 4 : lot);
    shown += next.length;
    list.append(...make("div", "", ...next.map(render)).childNodes, more);
    more.textContent = `Show more (${items.length - shown} left)`;
    if (shown === items.length) more.remove();
  };
  more.onclick = showMore;
  showMore();
  return list;
};

/**
 * Names a command that tells more. An agent chooses ids, so they are quoted for the shell.
 * @type {(purpose: string, ...words: string[]) => HTMLElement}
 */
const command = (purpose, ...words) => {
  const quoted = words.map((word) => (/^[\w.:@=/-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`));
  return make("span", "dim", `${purpose}: `, make("code", "", `sidelight ${quoted.join(" ")}`));
};

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(time: number | string) => string} */
const dateText = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

/** @type {(time: number | string) => string} */
const clockText = (time) => new Date(time).toISOString().slice(11, 23);
