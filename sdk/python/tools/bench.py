"""Keeps IN_FLIGHT single claims in flight. Usage: scripts/bench URL SALE COUNT IN_FLIGHT"""

import asyncio
import json
import secrets
import sys
import time

from rushlane import AsyncClient, AsyncSaleClient, Won


async def win(sale: AsyncSaleClient, count: int, in_flight: int) -> int:
    prefix, numbers = secrets.token_hex(4), iter(range(count))

    async def buy() -> int:
        wins = 0
        for number in numbers:
            id = f"{prefix}-{number}"
            result = await sale.claim(id, user=f"u{id}", items=[{"sku": "moutai", "quantity": 1}])
            if isinstance(result, Won):
                wins += 1
            else:
                sys.exit(f"the claim {id} did not win: {result}")
        return wins

    return sum(await asyncio.gather(*(buy() for _ in range(in_flight))))


async def main(url: str, name: str, count: int, in_flight: int) -> None:
    async with AsyncClient(url, max_pending=max(10_000, 2 * in_flight)) as client:
        sale = client.sale(name)
        warm_up_wins = await win(sale, count // 4, in_flight)
        began = time.perf_counter()
        wins = await win(sale, count, in_flight)
        seconds = time.perf_counter() - began
    print(json.dumps({"wins": wins, "seconds": seconds, "warm_up_wins": warm_up_wins}))


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])))
