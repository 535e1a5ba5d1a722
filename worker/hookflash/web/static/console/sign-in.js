// Sign-in exchanges a single-use link, `/console#login=TOKEN`, for a session cookie.

import { h, setChildren } from "../shared/dom.js";
import { requestApi } from "./api.js";
import { createAsyncHandler, createField } from "./ui.js";

/** Resolves to the user after a successful sign-in. */
export async function signIn() {
  const token = location.hash.startsWith("#login=") && parseLoginToken(location.hash);
  if (token) history.replaceState(null, "", location.pathname);
  let errorMessage = "";
  if (token) await requestApi("login", "POST", { token }).catch((error) => (errorMessage = error.message));
  return requestApi("me").catch(() => promptForLoginLink(errorMessage));
}

function parseLoginToken(link) {
  return link.trim().split("#login=").pop();
}

function promptForLoginLink(errorMessage) {
  const link = h("input", {
    required: true,
    type: "password",
    autocomplete: "off",
    placeholder: "Paste it here",
  });
  const reloadPage = () => location.reload();
  addEventListener("hashchange", reloadPage);
  return new Promise((resolve) => {
    const submitLink = createAsyncHandler(async () => {
      resolve(await requestApi("login", "POST", { token: parseLoginToken(link.value) }));
      removeEventListener("hashchange", reloadPage);
    });
    setChildren(
      document.body,
      h(
        "form.sign-in",
        { onsubmit: submitLink },
        h("img", { src: "/static/logo.svg", alt: "", width: 44, height: 44 }),
        h("h1", {}, "Sign in to the console"),
        errorMessage && h("p.problem", { role: "alert" }, errorMessage),
        h(
          "p",
          {},
          "Ask a supervisor for a login link, or make one on the server with ",
          h("code", {}, "hookflash users link NAME"),
          ".",
        ),
        createField("Login link", link),
        h("button.button.primary", {}, "Sign in"),
      ),
    );
  });
}
