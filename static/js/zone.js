// Preselects the browser's time zone in the new-project form.

const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const { options } = document.querySelector("[name=time_zone]");
const matchingOption = [...options].find(({ value }) => value === timeZone);
if (matchingOption) matchingOption.selected = true;
