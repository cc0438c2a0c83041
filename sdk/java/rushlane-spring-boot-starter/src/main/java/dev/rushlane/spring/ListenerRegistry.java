package dev.rushlane.spring;

import dev.rushlane.model.Event;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.MethodIntrospector.MetadataLookup;
import org.springframework.core.annotation.AnnotatedElementUtils;

/** Finds the listener methods of all beans, including lazy ones, and delivers events to them. */
final class ListenerRegistry implements SmartInitializingSingleton {
    static final String ENDPOINT_BEAN = "rushlaneWebhook";
    private static final Log LOG = LogFactory.getLog(ListenerRegistry.class);

    private final ConfigurableListableBeanFactory beans;
    private volatile List<ListenerMethod> listeners = List.of();

    ListenerRegistry(ConfigurableListableBeanFactory beans) {
        this.beans = beans;
    }

    @Override
    public void afterSingletonsInstantiated() {
        List<ListenerMethod> found = new ArrayList<>();
        for (String name : beans.getBeanNamesForType(Object.class)) {
            // A scoped bean is also listed under the name of its proxy.
            Class<?> type =
                    ScopedProxyUtils.isScopedTarget(name) ? null : AutoProxyUtils.determineTargetClass(beans, name);
            if (type != null && !type.getName().startsWith("org.springframework.")) {
                annotatedMethods(type).forEach((method, it) -> found.add(new ListenerMethod(name, type, method, it)));
            }
        }
        found.sort(Comparator.comparingInt(ListenerMethod::order));
        listeners = List.copyOf(found);
        if (!isEmpty() && !beans.containsBean(ENDPOINT_BEAN)) {
            LOG.warn("@RushlaneListener methods will get no events. They need Spring MVC and rushlane.webhook.secrets.");
        }
    }

    boolean isEmpty() {
        return listeners.isEmpty();
    }

    /** Stops at the first listener that throws. */
    void deliver(Event event) {
        for (ListenerMethod listener : listeners) {
            if (listener.wants(event)) {
                listener.invoke(beans, event);
            }
        }
    }

    private static Map<Method, RushlaneListener> annotatedMethods(Class<?> type) {
        MetadataLookup<RushlaneListener> lookup =
                method -> AnnotatedElementUtils.findMergedAnnotation(method, RushlaneListener.class);
        try {
            return MethodIntrospector.selectMethods(type, lookup);
        } catch (IllegalStateException | LinkageError e) {
            // A library's bean may have a method that names a class of an absent, optional dependency.
            LOG.debug("Cannot look for listeners in " + type.getName(), e);
            return Map.of();
        }
    }
}
