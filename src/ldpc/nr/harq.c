#include "ldpc/nr/harq.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

qcrx_status harq_table_init(harq_table *table, uint32_t n_pages, uint32_t max_claims)
{
    const size_t n_buffers = (size_t)n_pages + max_claims;
    *table = (harq_table){.n_pages = n_pages, .n_free_pages = n_pages, .bucket_bits = 1};
    while (n_buffers >> table->bucket_bits)
        table->bucket_bits++;
    table->pages = calloc(n_pages + 1, sizeof *table->pages);
    table->buffers = calloc(n_buffers, sizeof *table->buffers);
    table->buckets = calloc((size_t)1 << table->bucket_bits, sizeof *table->buckets);
    if (!table->pages || !table->buffers || !table->buckets)
        return FAIL_OUT_OF_MEMORY();
    TAILQ_INIT(&table->idle);
    for (uint32_t page = 0; page < n_pages; page++)
        table->pages[page].next = page + 1;
    for (size_t i = 0; i < n_buffers; i++)
        LIST_INSERT_HEAD(&table->spare, &table->buffers[i], in_bucket);
    return QCRX_OK;
}

void harq_table_free(harq_table *table)
{
    free(table->pages);
    free(table->buffers);
    free(table->buckets);
}

/* Fibonacci hashing. */
static struct harq_list *bucket_of(const harq_table *table, uint64_t id)
{
    return &table->buckets[id * UINT64_C(0x9E3779B97F4A7C15) >> (64 - table->bucket_bits)];
}

static harq_buffer *add_buffer(harq_table *table, uint64_t id)
{
    harq_buffer *buffer = LIST_FIRST(&table->spare);
    LIST_REMOVE(buffer, in_bucket);
    *buffer = (harq_buffer){.id = id, .is_busy = true};
    LIST_INSERT_HEAD(bucket_of(table, id), buffer, in_bucket);
    table->n_buffers++;
    return buffer;
}

harq_buffer *harq_claim(harq_table *table, uint64_t id)
{
    harq_buffer *buffer = LIST_FIRST(bucket_of(table, id));
    while (buffer && buffer->id != id)
        buffer = LIST_NEXT(buffer, in_bucket);
    if (!buffer)
        return add_buffer(table, id);
    if (buffer->is_busy)
        return NULL;
    TAILQ_REMOVE(&table->idle, buffer, among_idle);
    buffer->is_busy = true;
    return buffer;
}

void harq_unclaim(harq_table *table, harq_buffer *buffer)
{
    if (buffer->n_pages > 0)
        harq_keep(table, buffer);
    else
        harq_drop(table, buffer);
}

static void take_pages_back(harq_table *table, harq_buffer *buffer)
{
    for (; buffer->n_pages > 0; buffer->n_pages--, table->n_free_pages++) {
        const uint32_t page = buffer->first_page;
        buffer->first_page = table->pages[page].next;
        table->pages[page] = (harq_page){.next = table->first_free_page};
        table->first_free_page = page;
    }
}

void harq_clear_unless_same(harq_table *table, harq_buffer *buffer, const harq_contents *contents,
                            bool is_new_data)
{
    if (!is_new_data && memcmp(&buffer->contents, contents, sizeof *contents) == 0)
        return;
    take_pages_back(table, buffer);
    buffer->contents = *contents;
    buffer->n_rows = buffer->n_transmissions = 0;
}

static void evict_oldest(harq_table *table)
{
    harq_buffer *oldest = TAILQ_FIRST(&table->idle);
    TAILQ_REMOVE(&table->idle, oldest, among_idle);
    harq_drop(table, oldest);
    table->n_evictions++;
}

void harq_give_pages(harq_table *table, harq_buffer *buffer)
{
    for (; buffer->n_pages < buffer->contents.n_code_blocks; buffer->n_pages++, table->n_free_pages--) {
        if (table->n_free_pages == 0)
            evict_oldest(table);
        const uint32_t page = table->first_free_page;
        table->first_free_page = table->pages[page].next;
        table->pages[page].next = buffer->first_page;
        buffer->first_page = page;
    }
}

void harq_keep(harq_table *table, harq_buffer *buffer)
{
    buffer->is_busy = false;
    TAILQ_INSERT_TAIL(&table->idle, buffer, among_idle);
}

void harq_drop(harq_table *table, harq_buffer *buffer)
{
    take_pages_back(table, buffer);
    LIST_REMOVE(buffer, in_bucket);
    LIST_INSERT_HEAD(&table->spare, buffer, in_bucket);
    table->n_buffers--;
}
