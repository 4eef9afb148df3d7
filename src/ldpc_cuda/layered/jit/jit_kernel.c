#include "ldpc_cuda/layered/jit/jit_kernel.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc_cuda/layered/block_scratch.h"
#include "ldpc_cuda/layered/generator/kernel_writer.h"
#include "ldpc_cuda/layered/jit/kernel_cache.h"
#include "ldpc_cuda/layered/jit/runtime_kernel.h"

enum { MAX_RETRIES = 3, REGISTERS_PER_RETRY = 5 };

static const double worthwhile_latency_ratio = 0.9;

typedef struct {
    gpu_kernel kernel;
    runtime_kernel *loaded;
    uint32_t frames_per_task;
    frame_slots slots;
    device_buffer slot_storage;
    block_scratch scratch;
} jit_kernel;

typedef struct {
    layer_list layers;
    route_map routes;
    kernel_plan plan;
} jit_draft;

static qcrx_status enqueue(const gpu_kernel *kernel, const kernel_call *call)
{
    const jit_kernel *own = (const jit_kernel *)kernel;
    jit_job work = {
        .job = call->job,
        .slots = own->slots,
        .task_counter = block_scratch_counter(&own->scratch, call->slot),
        .scratch = block_scratch_memory(&own->scratch, call->slot),
    };
    /* The run's own n_tasks is for its built-in kernel, whose blocks take another number of frames. */
    const size_t n_tasks = divide_up(call->job.end - call->job.first, own->frames_per_task);
    return runtime_kernel_launch(own->loaded, MIN(n_tasks, own->scratch.max_blocks), &work, call->stream);
}

/* The cache holds a mark for each code of which it has any kernel. */
static uint64_t key_of_mark(const qcrx_code *code)
{
    const uint32_t sizes[] = {code->z, code->n, code->k, code->n_sent};
    return digest_add(digest_add(0, sizes, sizeof sizes), code->circulants,
                      code->n_circulants * sizeof *code->circulants);
}

bool jit_was_ever_compiled(const qcrx_code *code)
{
    if (code->n_circulants > MAX_GENERATED_EDGES + MAX_GENERATED_COLUMNS)
        return false;
    const cubin mark = kernel_cache_find(key_of_mark(code));
    free(mark.bytes);
    return mark.n_bytes > 0;
}

static bool plan_role(kernel_plan *plan, const route_map *routes, const engine_setup *setup, jit_role role)
{
    gpu_card card = setup->card;
    card.shared_bytes_per_block = setup->max_shared_bytes;
    *plan = (kernel_plan){
        .list = &routes->list,
        .demand = {.rule = setup->uses_rule[RULE_MIN_SUM] ? RULE_MIN_SUM : RULE_SUM_PRODUCT,
                   .early_stop = !setup->decoder.options.no_early_stop},
        .plain = role == JIT_PLAIN_BATCH,
        .second_pass = role == JIT_SECOND_PASS,
        .before_sm86 = setup->decoder.overrides.before_sm86,
    };
    if (!kernel_shape_choose(&plan->shape, routes, &card, &plan->demand))
        return false;
    if (role == JIT_ANY_BATCH || role == JIT_PLAIN_BATCH)
        return true;
    const double cycles_to_beat = worthwhile_latency_ratio * plan->shape.lone_cycles;
    plan->demand.small_batches = true;
    if (role == JIT_SMALL_BATCH)
        return kernel_shape_choose(&plan->shape, routes, &card, &plan->demand) &&
               plan->shape.lone_cycles < cycles_to_beat;
    plan->demand.rule = RULE_SUM_PRODUCT;
    return setup->uses_rule[RULE_MIN_SUM] && setup->uses_rule[RULE_SUM_PRODUCT] &&
           kernel_shape_choose(&plan->shape, routes, &card, &plan->demand);
}

static qcrx_status load_plan(jit_kernel *kernel, const kernel_plan *plan, const gpu_card *card,
                             bool may_compile)
{
    char *source = NULL;
    TRY(kernel_write(&source, plan));
    runtime_kernel_unload(kernel->loaded);
    const qcrx_status status = runtime_kernel_load(&kernel->loaded, source, card, plan->shape.n_threads,
                                                   plan->shape.shared_bytes, may_compile);
    free(source);
    return status;
}

/* Leaves `loaded` NULL if there is to be no kernel. */
static qcrx_status build(jit_kernel *kernel, jit_draft *draft, const engine_setup *setup,
                         const qcrx_code *code, jit_role role, bool may_compile)
{
    kernel_plan *plan = &draft->plan;
    TRY(layer_list_create(&draft->layers, code, NULL, &setup->decoder.options));
    if (!kernel_can_be_generated(&draft->layers))
        return QCRX_OK;
    TRY(route_map_create(&draft->routes, &draft->layers, false));
    if (!plan_role(plan, &draft->routes, setup, role))
        return QCRX_OK;
    kernel_plan_complete(plan, &draft->routes);
    TRY(load_plan(kernel, plan, &setup->card, may_compile));
    /* The plan gives addresses every register that might be spare. Only the compiler knows if they were. */
    for (int retry = 0;
         retry < MAX_RETRIES && kernel->loaded && runtime_kernel_spills(kernel->loaded) && plan->n_steady > 0;
         retry++) {
        plan->n_steady -= MIN(plan->n_steady, REGISTERS_PER_RETRY);
        TRY(load_plan(kernel, plan, &setup->card, may_compile));
    }
    if (!kernel->loaded)
        return QCRX_OK;
    if (may_compile)
        kernel_cache_keep(key_of_mark(code), &(cubin){(char[]){0}, 1});

    posterior_layout layout = plan->shape.layout;
    layout.columns = plan->columns;
    kernel->frames_per_task = layout_frames(&layout);
    TRY(layout_upload(&kernel->slots, &kernel->slot_storage, &layout, sizeof(uint16_t)));
    return block_scratch_reserve(
        &kernel->scratch,
        MIN(setup->card.n_sms * runtime_kernel_blocks_per_sm(kernel->loaded), setup->max_batch_frames),
        (size_t)plan->shape.n_global_quads * plan->shape.n_threads * QUAD_BYTES);
}

qcrx_status jit_kernel_create(gpu_kernel **out, const engine_setup *setup, const qcrx_code *code,
                              jit_role role, bool may_compile)
{
    *out = NULL;
    jit_kernel *kernel = calloc(1, sizeof *kernel);
    jit_draft *draft = calloc(1, sizeof *draft);
    if (!kernel || !draft) {
        free(kernel);
        free(draft);
        return FAIL_OUT_OF_MEMORY();
    }
    kernel->kernel = (gpu_kernel){"written-out", enqueue};
    const qcrx_status status = build(kernel, draft, setup, code, role, may_compile);
    route_map_destroy(&draft->routes);
    layer_list_destroy(&draft->layers);
    free(draft);
    if (status == QCRX_OK && kernel->loaded)
        *out = &kernel->kernel;
    else
        jit_kernel_destroy(&kernel->kernel);
    return status;
}

void jit_kernel_destroy(gpu_kernel *kernel)
{
    jit_kernel *own = (jit_kernel *)kernel;
    if (!own)
        return;
    runtime_kernel_unload(own->loaded);
    device_buffer_free(&own->slot_storage);
    block_scratch_free(&own->scratch);
    free(own);
}
