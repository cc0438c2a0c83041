package dev.rushlane;

import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.function.Function;

/** Follows a cursor, and skips empty pages. After an exception, it continues where it was. */
final class PageIterator<T> implements Iterator<Page<T>> {
    private final Function<String, Page<T>> fetch;
    private String cursor;
    private Page<T> fetched;
    private boolean isAtEnd;

    /** {@code fetch} returns the page after a cursor. A page with no next cursor is the last. */
    PageIterator(String cursor, Function<String, Page<T>> fetch) {
        this.cursor = cursor;
        this.fetch = fetch;
    }

    @Override
    public boolean hasNext() {
        while (fetched == null && !isAtEnd) {
            Page<T> page = fetch.apply(cursor);
            cursor = page.getNext();
            isAtEnd = cursor == null;
            fetched = page.getData().isEmpty() ? null : page;
        }
        return fetched != null;
    }

    @Override
    public Page<T> next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        Page<T> page = fetched;
        fetched = null;
        return page;
    }

    Iterator<T> elements() {
        Iterator<Page<T>> pages = this;
        return new Iterator<T>() {
            private Iterator<T> page = Collections.emptyIterator();

            @Override
            public boolean hasNext() {
                return page.hasNext() || pages.hasNext();
            }

            @Override
            public T next() {
                if (!page.hasNext()) {
                    page = pages.next().getData().iterator();
                }
                return page.next();
            }
        };
    }
}
