// Choosing a name from the bank fills in the concept's other fields.

const bank = new Map(JSON.parse(document.getElementById("bank-concepts").textContent).map((concept) => [concept.name, concept]));

for (const input of document.querySelectorAll("input[list=bank]")) {
  input.oninput = () => {
    for (const [field, text] of Object.entries(bank.get(input.value) ?? {})) {
      input.form.elements[input.name.replace(/name$/, field)].value ||= text;
    }
  };
}
