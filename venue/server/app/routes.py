"""The app's page, and the calls that its script makes."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Depends, HTTPException, Path, Query
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, NonNegativeInt

from venue.common.errors import VenueError
from venue.common.files import fingerprint
from venue.reports.manifest import describe_nodes
from venue.reports.pages import legible, render
from venue.server.app.categories import NONE
from venue.server.app.exports import export_routes
from venue.server.app.listing import (
    Filter,
    Listing,
    Listings,
    cards,
    make_listing,
    place_in,
    shown_codes,
    with_status,
)
from venue.server.app.showing import media_routes
from venue.server.app.workshop import Workshop

MAX_CARDS = 500
Count = Annotated[int, Query(ge=0)]


class Labelling(BaseModel):
    """A blank `label` removes the items' labels. None confirms what each one shows."""

    items: list[NonNegativeInt]
    label: str | None


def app_routes(workshop: Workshop) -> APIRouter:
    """All of the app's paths."""
    collection = fingerprint([str(workshop.project.path.absolute()), workshop.labels.keys])[:16]
    page = render("app.html", title=workshop.source.name, collection=collection)
    router = APIRouter()
    router.get("/")(lambda: HTMLResponse(page, headers={"Cache-Control": "no-store"}))

    def check_collection(name: str) -> None:
        """Items go by their positions, so a tab from a run on other data must not label them."""
        if name != collection:
            raise HTTPException(409, "The server has other data now. Reload the page.")

    api = APIRouter(prefix="/api/{name}", dependencies=[Depends(check_collection)])
    api.include_router(_list_routes(workshop), prefix="/lists")
    api.include_router(_label_routes(workshop))
    api.include_router(media_routes(workshop), prefix="/items")
    api.include_router(export_routes(workshop), prefix="/export")
    api.get("/state")(lambda: JSONResponse(_state(workshop)))
    api.get("/tree")(lambda: JSONResponse(describe_nodes(workshop.categories.tree)))
    router.include_router(api)
    return router


def _state(workshop: Workshop) -> dict[str, Any]:
    """What a page asks for every second."""
    workshop.labels.catch_up()
    codes = shown_codes(workshop)
    counts, labels = np.bincount(codes[codes != NONE]), workshop.categories.labels
    statuses = ("all", "todo", "done", "unsure", "failed")
    return {
        "cardsRevision": f"{workshop.labels.revision} {workshop.guesses.revision}",
        "orderRevision": workshop.order_revision,
        "nCategories": len(workshop.categories),
        "counts": [(labels[code], int(counts[code])) for code in np.flatnonzero(counts)],
        "statuses": {status: int(with_status(workshop, status).sum()) for status in statuses},
        "learning": {
            "nRead": int(workshop.guesses.is_ready.sum()),
            "activity": workshop.activity,
            "problem": legible(workshop.problem),
            "note": legible(workshop.note),
            "nTaught": workshop.n_taught,
            "accuracy": workshop.accuracy and workshop.accuracy._asdict(),
        },
    }


def _list_routes(workshop: Workshop) -> APIRouter:
    router, listings = APIRouter(), Listings()

    def kept(listing: str) -> Listing:
        if (found := listings.get(listing)) is None:
            raise HTTPException(410, "this list is gone. Ask for it again.")
        return found

    @router.post("")
    def post_list(wanted: Filter) -> dict[str, Any]:
        listing = make_listing(workshop, wanted)
        return {
            "name": listings.add(listing),
            "count": len(listing.items),
            "nFitting": listing.n_fitting,
            "nMatches": listing.n_matches,
            "place": place_in(listing, workshop, wanted),
        }

    @router.get("/{listing}/cards")
    def get_cards(listing: str, start: Count, stop: Count) -> JSONResponse:
        part = slice(start, min(stop, start + MAX_CARDS))
        return JSONResponse(cards(workshop, kept(listing), part))

    @router.get("/{listing}/items")
    def get_items(listing: str, start: Count, stop: Count) -> JSONResponse:
        return JSONResponse(kept(listing).items[start:stop].tolist())

    return router


def _label_routes(workshop: Workshop) -> APIRouter:
    router, labels, categories = APIRouter(), workshop.labels, workshop.categories

    def check_items(items: list[int]) -> None:
        if max(items, default=0) >= len(labels.codes):
            raise VenueError(f"there is no item {max(items)}.")

    @router.post("/labels")
    def post_labels(given: Labelling) -> dict[str, int | None]:
        check_items(given.items)
        if given.label is None:
            codes = shown_codes(workshop)[given.items].tolist()
        else:
            codes = [categories.code(given.label)] * len(given.items)
        return {"action": labels.decide(zip(given.items, codes))}

    @router.post("/actions/{action}/undo")
    def post_undo(action: Annotated[int, Path(ge=1, lt=1 << 62)]) -> dict[str, int | None]:
        return {"action": labels.undo(action)}

    @router.get("/items/{item}/history")
    def get_history(item: Annotated[int, Path(ge=0)]) -> list[dict[str, Any]]:
        check_items([item])
        return [{"path": one.label, "time": one.time} for one in labels.history(item)]

    @router.post("/categories")
    def post_category(text: Annotated[str, Body(embed=True)]) -> dict[str, str]:
        with workshop.project.lock:
            labels.catch_up()
            workshop.project.add_category(path := categories.check_new(text))
            labels.catch_up()
        return {"label": categories.labels[categories.code(path)]}

    @router.post("/training")
    def post_training() -> dict[str, str]:
        workshop.wants_training = True
        return {}

    return router
