// The user management screen.

import { h, setChildren } from "../shared/dom.js";
import { requestApi, buildPath } from "./api.js";
import {
  showFormDialog,
  createAsyncHandler,
  createButton,
  formatDateTime,
  createField,
  createTableRow,
  createSelect,
  createTable,
} from "./ui.js";

const ROLES = [
  ["agent", "Agent"],
  ["supervisor", "Supervisor"],
];

export async function createUsersScreen() {
  const body = h("tbody");
  const refreshUsers = async () => setChildren(body, (await requestApi("users")).users.map(createUserRow));
  const requestAndRefresh = (path, method, values) => requestApi(path, method, values).finally(refreshUsers);

  function createUserRow({ name, role, lastLoginAt }) {
    const path = buildPath("users", name);
    const issueLink = async () => showLoginLink(name, await requestApi(`${path}/link`, "POST"));
    const removeUser = async () => {
      if (
        await showFormDialog(`Remove ${name}?`, h("p", {}, "They are signed out everywhere."), {
          confirmLabel: "Remove",
          variant: "danger",
        })
      )
        await requestAndRefresh(path, "DELETE");
    };
    const setRole = createAsyncHandler(({ target }) =>
      requestAndRefresh(path, "PATCH", { role: target.value }),
    );
    return createTableRow([
      h("b", {}, name),
      createSelect({ "aria-label": `Role of ${name}`, onchange: setRole }, ROLES, role),
      formatDateTime(lastLoginAt),
      h(
        "div.actions",
        {},
        createButton("New login link", issueLink),
        createButton("Remove", removeUser, { variant: "ending" }),
      ),
    ]);
  }

  async function addUser() {
    const fields = [
      createField("Name", h("input", { name: "name", required: true, autocomplete: "off" })),
      createField("Role", createSelect({ name: "role" }, ROLES)),
    ];
    const values = await showFormDialog("Add a person", fields, { confirmLabel: "Add" });
    if (values) await showLoginLink(values.name, await requestAndRefresh("users", "POST", values));
  }

  await refreshUsers();
  return h(
    "div.page",
    {},
    h(
      "header",
      {},
      h("h1", {}, "Team"),
      createButton("Add a person", addUser, { variant: "primary", iconName: "person" }),
    ),
    h(
      "div.box.table",
      {},
      createTable(["Name", "Role", "Last signed in", h("span.unseen", {}, "Actions")], body),
    ),
  );
}

async function showLoginLink(name, { link }) {
  const url = location.origin + link;
  const body = [
    h("p", {}, "It works once. Send it by a private channel."),
    createField(
      "Login link",
      h("input", { readonly: true, value: url, onfocus: ({ target }) => target.select() }),
    ),
  ];
  if (
    await showFormDialog(`Login link for ${name}`, body, {
      confirmLabel: navigator.clipboard ? "Copy" : "Done",
    })
  )
    await navigator.clipboard?.writeText(url);
}
