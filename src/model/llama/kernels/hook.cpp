// Registers the Rust kernels with ggml's CPU backend, as its own AMX and KleidiAI kernels are registered. That
// interface is C++ classes, so this file only translates; every decision is in `mod.rs`.

#include "ggml-cpu.h"
#include "traits.h"

struct repolc_kernels {
    bool (*handles)(const ggml_tensor * op, bool packed);
    size_t (*work_size)(const ggml_tensor * op);
    void (*compute)(const ggml_tensor * op, const ggml_compute_params * params);
    void (*pack)(ggml_tensor * weights, const void * data);
    void (*allocated)(void * data, size_t size);
};

namespace {

repolc_kernels kernels;
ggml_backend_buffer_type packed_type;

bool has_packed_weights(const ggml_tensor * op) {
    return op->src[0] && op->src[0]->buffer && op->src[0]->buffer->buft == &packed_type;
}

struct hook : ggml::cpu::extra_buffer_type, ggml::cpu::tensor_traits {
    bool supports_op(ggml_backend_dev_t, const ggml_tensor * op) override {
        return has_packed_weights(op) && kernels.handles(op, true);
    }

    ggml::cpu::tensor_traits * get_tensor_traits(const ggml_tensor * op) override {
        return kernels.handles(op, has_packed_weights(op)) ? this : nullptr;
    }

    bool work_size(int, const ggml_tensor * op, size_t & size) override {
        size = kernels.work_size(op);
        return true;
    }

    bool compute_forward(ggml_compute_params * params, ggml_tensor * op) override {
        kernels.compute(op, params);
        return true;
    }
};

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size) {
    ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
    if (buffer) {
        kernels.allocated(ggml_backend_buffer_get_base(buffer), size);
        buffer->buft = type;
        buffer->iface.get_tensor = nullptr;
        buffer->iface.cpy_tensor = nullptr;
        buffer->iface.set_tensor = [](ggml_backend_buffer_t, ggml_tensor * weights, const void * data, size_t offset,
                                      size_t size) {
            GGML_ASSERT(offset == 0 && size == ggml_nbytes(weights));
            kernels.pack(weights, data);
        };
    }
    return buffer;
}

}  // namespace

extern "C" {

void repolc_register(repolc_kernels given) {
    kernels = given;
    packed_type.iface.get_name = [](ggml_backend_buffer_type_t) { return "repolc"; };
    packed_type.iface.get_alignment = [](ggml_backend_buffer_type_t) -> size_t { return 64; };
    packed_type.iface.alloc_buffer = allocate;
    packed_type.device = ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
    packed_type.context = static_cast<ggml::cpu::extra_buffer_type *>(new hook);
    auto & types = ggml_backend_cpu_get_extra_buffer_types();
    types.insert(types.begin(), &packed_type);
}

void * repolc_work_area(const ggml_compute_params * params) {
    return params->wdata;
}

// Every thread of an operation calls this. It returns once all have, with the count of tasks reset.
void repolc_begin_tasks(const ggml_compute_params * params) {
    if (params->ith == 0) {
        ggml_threadpool_chunk_set(params->threadpool, 0);
    }
    ggml_barrier(params->threadpool);
}

int repolc_next_task(const ggml_compute_params * params) {
    return ggml_threadpool_chunk_add(params->threadpool, 1);
}

void repolc_thread(const ggml_compute_params * params, int * index, int * count) {
    *index = params->ith;
    *count = params->nth;
}

}
