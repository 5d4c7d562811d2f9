"""A process that outlives its sessions does not keep them."""

import asyncio
import gc
import weakref
from unittest import mock

from toprope.turns.host import Host


def test_a_closed_session_is_freed_without_waiting_for_the_collector(world):
    async def open_and_close():
        host = Host(world.env, None)
        runner = host.new(world.ws, lambda _: mock.Mock())
        await runner.ready()
        session_id, session = runner.session.id, weakref.ref(runner.session)
        del runner
        await host.close_session(session_id)
        async with asyncio.timeout(30):
            while session():
                await asyncio.sleep(0.05)
        return session()

    gc.disable()
    try:
        assert asyncio.run(open_and_close()) is None
    finally:
        gc.enable()
