const token = document.getElementById("token");
const copy = document.getElementById("copy-token");

token?.addEventListener("focus", () => token.select());
// Browsers offer the clipboard only on https and on localhost.
if (token && navigator.clipboard) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    await navigator.clipboard.writeText(token.value);
    copy.textContent = "Copied";
  });
}
