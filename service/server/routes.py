"""The readiness route for load balancers and the metrics route for Prometheus."""

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from service.auth.dependencies import ApplicationDep, PrincipalDep, build_access_error
from service.http.problems import Overloaded, ProblemDocument

MAX_CONCURRENT_READINESS_CHECKS = 16

router = APIRouter(tags=["Operations"])
# Readiness checks use dedicated threads, so that a busy server still reports that it is ready.
_readiness_limiter = CapacityLimiter(MAX_CONCURRENT_READINESS_CHECKS)


@router.get(
    "/readyz",
    responses={503: {"model": ProblemDocument}},
    operation_id="ready_readyz_get",
    summary="Ready",
    description=(
        "200 while the database answers. The port opens only once the indexes and the model are loaded."
    ),
)
async def check_readiness(application: ApplicationDep) -> dict[str, str]:
    """Return the status "ready" if a query to the database of `application` succeeds."""
    if not _readiness_limiter.available_tokens:
        raise Overloaded
    await to_thread.run_sync(
        application.pipeline.knowledge_base.store.change_log.get_latest_sequence, limiter=_readiness_limiter
    )
    return {"status": "ready"}


@router.get(
    "/metrics",
    response_class=Response,
    operation_id="metrics_metrics_get",
    summary="Metrics",
    description="In Prometheus's text format, for callers who may read every source.",
)
def get_metrics(request: Request, principal: PrincipalDep) -> Response:
    """Return the metrics in the Prometheus text format, if `principal` may read every source."""
    if principal.scope.sources is not None:
        raise build_access_error(
            request, "The metrics count every source, so they need a token that reads every source."
        )
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
