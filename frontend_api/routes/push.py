from frontend_api.backend import Backend, Paging
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import push
from smarthome_core.messages.base import Page
from smarthome_core.messages.push import PushSubscription

router = api_router("push")


@router.get("/push")
async def get_push_setup(backend: Backend) -> push.PushSetup:
    """What a browser needs in order to subscribe at its push service."""
    return await backend.forward(push.GetPushSetup())


@router.post("/push/subscriptions", status_code=201)
async def create_push_subscription(
    body: push.NewPushSubscription, backend: Backend
) -> PushSubscription:
    """A session has at most one, which this changes. An API token cannot have one."""
    return await backend.forward(push.CreatePushSubscription(subscription=body))


@router.get("/push/subscriptions")
async def list_push_subscriptions(page: Paging, backend: Backend) -> Page[PushSubscription]:
    """Those of all your sessions."""
    return await backend.forward(push.ListPushSubscriptions(page=page))


@router.patch("/push/subscriptions/{subscription_id}")
async def update_push_subscription(
    subscription_id: Id, body: push.PushSubscriptionPatch, backend: Backend
) -> PushSubscription:
    return await backend.forward(
        push.UpdatePushSubscription(subscription_id=subscription_id, patch=body)
    )


@router.delete("/push/subscriptions/{subscription_id}", status_code=204)
async def delete_push_subscription(subscription_id: Id, backend: Backend) -> None:
    await backend.call(push.DeletePushSubscription(subscription_id=subscription_id))


@router.post("/push/subscriptions/{subscription_id}/test", status_code=204)
async def send_push_test(subscription_id: Id, backend: Backend) -> None:
    """Queues a message that is tried once. A failure shows as the subscription's `last_error`."""
    await backend.call(push.SendPushTest(subscription_id=subscription_id))
