const domNode = document.getElementById("operations");

window.SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  defaultModelsExpandDepth: -1,
  // The default would send the schema's address to a validator on the internet.
  validatorUrl: null,
  // Colouring a page of embeddings freezes the tab.
  syntaxHighlight: false,
  requestInterceptor(request) {
    if (request.method !== "GET") request.headers["X-CSRFToken"] = document.querySelector("meta[name=csrf-token]").content;
    return request;
  },
});
