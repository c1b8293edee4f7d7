// The result of a connection test is about the settings as they were saved, so it goes once they are edited.
document.getElementById("role")?.addEventListener("input", () => document.getElementById("test-result")?.replaceChildren());
