"""How each server is started, checked and put under load. None listens beyond this machine."""

from bench.measure.services.memcached import Memcached
from bench.measure.services.nginx import Nginx, NginxGzip
from bench.measure.services.postgresql import Postgresql
from bench.measure.services.redis import LargeRedis, Redis
from bench.measure.services.service import Service

SERVICES: dict[str, type[Service]] = {
    "redis": Redis,
    "nginx": Nginx,
    "memcached": Memcached,
    "postgresql": Postgresql,
    "redis-1g": LargeRedis,
    "nginx-gzip": NginxGzip,
}
