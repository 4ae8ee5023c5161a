// Renders the API reference. With validatorUrl null, Swagger UI makes no request to another host.
const domNode = document.getElementById("reference");
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: -1 });
