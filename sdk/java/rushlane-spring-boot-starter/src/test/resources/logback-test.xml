<configuration>
  <include resource="org/springframework/boot/logging/logback/defaults.xml"/>
  <include resource="org/springframework/boot/logging/logback/console-appender.xml"/>
  <!-- The tests cause these failures on purpose. -->
  <logger name="dev.rushlane.spring.WebhookHandler" level="OFF"/>
  <logger name="org.springframework.context.annotation" level="ERROR"/>
  <logger name="org.springframework.boot.web.servlet.context" level="ERROR"/>
  <root level="WARN">
    <appender-ref ref="CONSOLE"/>
  </root>
</configuration>
