// A browser reports no change when the same file is chosen again, as it is after someone has mended its bad rows.
document.getElementById("file").addEventListener("click", ({ target }) => (target.value = ""));
