"""Routes for stored answers: feedback, retrieval and deletion."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from service.auth.dependencies import ApplicationDep, PrincipalDep
from service.models.answer import Answer

router = APIRouter(tags=["Answers"])


# The request body of `submit_feedback`.
class Feedback(BaseModel):
    answer: str = Field(description="The answer's `id`.", examples=["9f2c41d07be34a5586c1e0aa5d7c3b12"])
    match: str = Field(description="The `id` of one of its matches.", examples=["5d1e7a90c3b2f648"])
    helped: bool = Field(description="True for “this fixed it”, false for “not my problem”.")


@router.post(
    "/feedback",
    status_code=204,
    operation_id="give_feedback_api_v1_feedback_post",
    summary="Give Feedback",
    description="Say whether a match helped. A caller has one vote on it, and may change it.",
)
def submit_feedback(feedback: Feedback, application: ApplicationDep, principal: PrincipalDep) -> None:
    """Record `feedback` as the vote of `principal`, replacing any earlier vote on the same match."""
    application.record_feedback(feedback.answer, feedback.match, feedback.helped, principal)


@router.get(
    "/answers/{id}",
    operation_id="past_answer_api_v1_answers__id__get",
    summary="Past Answer",
    description="An earlier answer. Only its own asker and administrators get the lines of the paste.",
)
def get_answer(id: str, application: ApplicationDep, principal: PrincipalDep) -> Answer:
    """Return the stored answer `id`, with the paste's lines if `principal` may read them."""
    return application.get_turn(id, principal).answer


@router.delete(
    "/conversations/{id}",
    status_code=204,
    operation_id="forget_conversation_api_v1_conversations__id__delete",
    summary="Forget Conversation",
    description="Delete what was pasted and said in a conversation.",
)
def delete_conversation(id: str, application: ApplicationDep, principal: PrincipalDep) -> None:
    """Delete the pastes and messages of the conversation `id`, on behalf of `principal`."""
    application.delete_conversation(id, principal)
