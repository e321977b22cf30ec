"""The portal as a web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio.to_thread
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oddstar.errors import InputError
from oddstar.portal import limits
from oddstar.portal.access import Access, AccessMiddleware
from oddstar.portal.dependencies import HeavyJobs, reason
from oddstar.portal.routes import api
from oddstar.portal.session import Served
from oddstar.store.stars import RebuiltError

PAGE = Path(__file__).with_name("static")


def create_app(served: Served, access: Access) -> FastAPI:
    """The API under ``api/``, and the page. Both use relative addresses, so any URL prefix works."""
    if not (PAGE / "index.html").exists():
        raise InputError("This copy of oddstar lacks its page. Reinstall it, or run `npm run build` in web/.")
    app = FastAPI(
        title="oddstar portal",
        openapi_url="/api/openapi.json",
        docs_url=None,  # Those pages load their scripts from another site.
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_limit_threads,
        exception_handlers={InputError: _refuse_input, RequestValidationError: _refuse_request},
    )
    app.state.served, app.state.access, app.state.heavy_jobs = served, access, HeavyJobs()
    app.include_router(api)
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    app.add_middleware(_RevisionMiddleware, served=served)
    app.add_middleware(_ItemLimitMiddleware)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=limits.BODY_BYTES)
    app.add_middleware(AccessMiddleware, access=access)
    return app


@asynccontextmanager
async def _limit_threads(app: FastAPI) -> AsyncIterator[None]:
    """More threads than this would only take memory."""
    anyio.to_thread.current_default_thread_limiter().total_tokens = limits.REQUESTS_RUNNING
    yield


@dataclass(frozen=True)
class _RevisionMiddleware:
    """Tells the page with every answer whether the atlas has changed."""

    app: ASGIApp
    served: Served

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_revision(message: Message) -> None:
            if message["type"] == "http.response.start":
                with suppress(InputError):  # The next question reports an atlas that cannot be read.
                    revision = await anyio.to_thread.run_sync(self.served.revision)
                    MutableHeaders(scope=message)["x-atlas-revision"] = revision
            await send(message)

        await self.app(scope, receive, send_with_revision if "/api/" in scope.get("path", "") else send)


@dataclass(frozen=True)
class _ItemLimitMiddleware:
    """Refuses a body of too many items before it is parsed."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        items = 0

        async def receive_counting() -> Message:
            nonlocal items
            message = await receive()
            items += sum(map(message.get("body", b"").count, b",[{"))
            if items > limits.BODY_ITEMS:
                raise HTTPException(413, f"A request may list {limits.BODY_ITEMS:,} items.")
            return message

        await self.app(scope, receive_counting, send)


async def _refuse_input(request: Request, error: Exception) -> Response:
    if isinstance(error, RebuiltError):  # The files went away midway, so ask the new build.
        return RedirectResponse(request.url.path.rpartition("/")[2], 307)
    return JSONResponse({"detail": reason(request, error)}, 400)


async def _refuse_request(request: Request, error: RequestValidationError) -> Response:
    """One sentence, without the value, which may be megabytes long."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"][1:]))[:100] or "The request"
    return JSONResponse({"detail": f"{place}: {first['msg'].removeprefix('Value error, ')}."}, 422)
