// Not a module, so that it runs before the first paint and the page never flashes in the wrong theme.
document.documentElement.dataset.theme = JSON.parse(localStorage.getItem("nextlook.theme")) ?? "";
