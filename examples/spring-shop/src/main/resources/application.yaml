# ./run sets rushlane.urls, rushlane.webhook.secrets and spring.data.mongodb.uri through the environment.
rushlane:
  # A buyer is waiting. After this time, the page says that the order is being checked.
  deadline: 3s

shop:
  stock: 5
  hold: 20s

server:
  # The shop has no login, so it listens on loopback only.
  address: 127.0.0.1
  port: ${SHOP_PORT:8080}

management.endpoints.web.exposure.include: health,metrics
management.endpoint.health.show-components: always
