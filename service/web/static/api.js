// Starts Swagger UI on the API reference page.
const container = document.getElementById("api");
SwaggerUIBundle({
  domNode: container,
  url: container.dataset.schema,
  // The default validator is a third-party service, which would receive this server's URL.
  validatorUrl: null,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
});
