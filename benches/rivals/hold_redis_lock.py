"""python-redis-lock as a candidate of the `peers` benchmark, which sets the BENCH_* variables."""

import os
import signal
import time

import redis
import redis_lock

TICK_SECONDS = 0.004
LINGER_SECONDS = 0.02


def acquire(lock: redis_lock.Lock) -> None:
    """Wait for the lock, through a failover."""
    while True:
        try:
            lock.acquire()
        except redis.ConnectionError:
            time.sleep(TICK_SECONDS)
        else:
            return


def main() -> None:
    """Take the lock, and work until SIGTERM. The library gives no notice of a lost lock."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    journal = os.open(os.environ["BENCH_JOURNAL"], os.O_WRONLY | os.O_APPEND)
    pid, identity = os.getpid(), os.environ["BENCH_ID"]

    def record(event: str) -> None:
        now = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        os.write(journal, f"0 {now} {pid} {event} {identity}\n".encode())

    # A standby blocks in BLPOP for a whole lease, which must not count as a timeout.
    client = redis.Redis.from_url(os.environ["BENCH_SERVER"], socket_timeout=None)
    client.ping()
    seconds = int(os.environ["BENCH_LEASE_MS"]) // 1000
    lock = redis_lock.Lock(client, os.environ["BENCH_NAME"], expire=seconds, auto_renewal=True)
    print("standing by", flush=True)
    acquire(lock)
    record("start")
    while signal.sigtimedwait([signal.SIGTERM], TICK_SECONDS) is None:
        record("tick")
    record("exit")
    lock.release()
    time.sleep(LINGER_SECONDS)


if __name__ == "__main__":
    main()
