# Settings for ./load. A connection is kept for the whole run.
server.tomcat.max-keep-alive-requests: -1
# Timing every MongoDB command would slow down only the usual way.
management.metrics.mongo.command.enabled: false
management.metrics.mongo.connectionpool.enabled: false
