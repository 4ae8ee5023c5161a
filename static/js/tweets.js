// Omits empty and default parameters from the search URL, and collapses the filters on a narrow viewport.

document.getElementById("search").addEventListener("formdata", ({ formData }) => {
  const entries = [...formData].filter(([name, value]) => value && !(name === "mode" && value === "words"));
  for (const name of new Set(formData.keys())) formData.delete(name);
  for (const entry of entries) formData.append(...entry);
});

if (matchMedia("(max-width: 68rem)").matches) document.getElementById("filters").open = false;
