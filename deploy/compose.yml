# Runs Rushlane on a three-member replica set, to try it on one machine. MongoDB has no password,
# and no port outside the Compose network.
#
#   export ADMIN_KEY=$(openssl rand -hex 32); echo "$ADMIN_KEY"
#   docker compose -f deploy/compose.yml up --detach
#   curl -H "Authorization: Bearer $ADMIN_KEY" localhost:8711/v1/sales
name: rushlane

x-member: &member
  image: mongo:8.0
  command: [--replSet, rs0, --bind_ip_all]
  healthcheck:
    test: [CMD, mongosh, --quiet, --eval, "db.runCommand({ping: 1})"]
    interval: 5s
    retries: 20

services:
  db1: {<<: *member, volumes: ["db1:/data/db"]}
  db2: {<<: *member, volumes: ["db2:/data/db"]}
  db3: {<<: *member, volumes: ["db3:/data/db"]}

  initiate:
    image: mongo:8.0
    depends_on:
      db1: {condition: service_healthy}
      db2: {condition: service_healthy}
      db3: {condition: service_healthy}
    command:
      - mongosh
      - --host=db1
      - --eval
      - >-
        if (!db.hello().setName) {
          rs.initiate({_id: "rs0", members: [1, 2, 3].map(n => ({_id: n, host: "db" + n + ":27017"}))});
        }
        while (!db.hello().primary) sleep(500);

  rushlane:
    build: ..
    depends_on:
      initiate: {condition: service_completed_successfully}
    environment:
      RUSHLANE_STORE: mongodb://db1,db2,db3/shop?replicaSet=rs0
      RUSHLANE_KEYS: ops:admin:${ADMIN_KEY:?set ADMIN_KEY to a secret of 16 characters or more}
    # Rushlane sizes itself for half of this, up to 1 GiB. RUSHLANE_MEMORY sets another size.
    mem_limit: 2g
    ports: ["127.0.0.1:8711:8711"]
    restart: unless-stopped
    stop_grace_period: 35s

volumes: {db1: {}, db2: {}, db3: {}}
