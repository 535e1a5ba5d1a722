// A table that loads a cursor-paginated API list.

import { h } from "../shared/dom.js";
import { requestApi } from "./api.js";
import { createButton, createEmptyState, createTable, showToast } from "./ui.js";

export class PagedTable {
  #body = h("tbody");
  #moreButton = createButton("Show more", () => this.#fetchPage(this.#nextCursor), {
    variant: "more",
    hidden: true,
  });
  #path = null;
  #nextCursor = null;

  /** `listKey` is the key of the list in the API response. `createRow` returns the table row for one item. */
  constructor(headings, listKey, createRow, emptyText) {
    this.listKey = listKey;
    this.createRow = createRow;
    this.emptyState = createEmptyState(emptyText);
    this.element = h(
      "div.box.table",
      {},
      createTable(headings, this.#body),
      this.emptyState,
      this.#moreButton,
    );
  }

  load(path) {
    this.#path = path;
    this.#moreButton.hidden = true;
    return this.#fetchPage(null).catch((error) => showToast(error.message));
  }

  async #fetchPage(cursor) {
    const path = this.#path;
    const page = await requestApi(cursor ? `${path}&cursor=${encodeURIComponent(cursor)}` : path);
    if (path !== this.#path) return; // Discard the response of a superseded request.
    if (!cursor) this.#body.replaceChildren();
    this.#body.append(...page[this.listKey].map(this.createRow));
    this.#nextCursor = page.next;
    this.#moreButton.hidden = !page.next;
    this.emptyState.hidden = this.#body.children.length > 0;
  }
}
