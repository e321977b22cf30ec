"""Print the portal's OpenAPI description, from which `npm run typecheck` makes the page's types."""

import json

from fastapi import FastAPI

from oddstar.portal.routes import api

app = FastAPI()
app.include_router(api)
print(json.dumps(app.openapi()))
