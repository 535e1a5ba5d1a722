// Served as /widget.js. It is a classic script because modules have no `document.currentScript`.
(() => {
  const script = document.currentScript;
  const widget = document.createElement("hookflash-widget");
  Object.assign(widget.dataset, script.dataset);
  import(new URL("static/widget/widget.js", script.src)).then(() => {
    const insertWidget = () =>
      "inline" in script.dataset ? script.after(widget) : document.body.append(widget);
    if (document.body) insertWidget();
    else document.addEventListener("DOMContentLoaded", insertWidget);
  });
})();
