"""The API: a module for each subject."""

from fastapi import APIRouter

from oddstar.portal.routes import (
    atlas,
    exports,
    figures,
    groups,
    learning,
    measurements,
    outside,
    panels,
    review,
    selections,
    stacks,
    stars,
    tools,
)

api = APIRouter(
    prefix="/api", responses={"4XX": {"description": "A refusal: JSON whose `detail` is a sentence."}}
)
for _module in (
    atlas,
    panels,
    selections,
    stacks,
    stars,
    tools,
    review,
    groups,
    outside,
    measurements,
    learning,
    exports,
    figures,
):
    api.include_router(_module.router)
