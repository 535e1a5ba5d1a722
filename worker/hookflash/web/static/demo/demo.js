const snippet = document.getElementById("snippet");
const copyButton = document.getElementById("copy");

snippet.textContent = `<script src="${location.origin}/widget.js" async></script>`;
copyButton.hidden = !navigator.clipboard;
copyButton.addEventListener("click", async () => {
  await navigator.clipboard.writeText(snippet.textContent);
  copyButton.textContent = "Copied";
  setTimeout(() => (copyButton.textContent = "Copy"), 1500);
});
