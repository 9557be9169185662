/* DLPack's capsules, for the Python package.
 *
 * Their destructors cannot be ctypes callbacks: they may run while an exception is pending, which a
 * callback would lose, or after the interpreter has gone. */
#include <dlpack/dlpack.h>

#include <stdbool.h>

/* These are in Python's stable ABI, so one build serves every version and needs none's headers. */
typedef struct python_object python_object;
int Py_IsInitialized(void);
void Py_IncRef(python_object *object);
void Py_DecRef(python_object *object);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
python_object *PyCapsule_New(void *pointer, const char *name, void (*destroy)(python_object *));
int PyCapsule_IsValid(python_object *capsule, const char *name);
void *PyCapsule_GetPointer(python_object *capsule, const char *name);

typedef struct DLManagedTensorVersioned versioned_tensor;

/* The tensor of a capsule that is of this kind and has not been consumed; else NULL. */
void *capsule_tensor(python_object *capsule, bool versioned)
{
    const char *name = versioned ? "dltensor_versioned" : "dltensor";
    return PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
}

static void release(python_object *owner)
{
    if (!Py_IsInitialized())
        return;
    int state = PyGILState_Ensure();
    Py_DecRef(owner);
    PyGILState_Release(state);
}

static void delete_plain(DLManagedTensor *tensor)
{
    release(tensor->manager_ctx);
}

static void delete_versioned(versioned_tensor *tensor)
{
    release(tensor->manager_ctx);
}

static void destroy_capsule(python_object *capsule)
{
    DLManagedTensor *plain = capsule_tensor(capsule, false);
    versioned_tensor *versioned = capsule_tensor(capsule, true);
    if (plain || versioned)
        Py_DecRef(plain ? plain->manager_ctx : versioned->manager_ctx);
}

/* `owner` holds the tensor's struct and its memory, and is kept until the consumer is done. */
python_object *capsule_create(void *tensor, bool versioned, python_object *owner)
{
    if (versioned) {
        ((versioned_tensor *)tensor)->manager_ctx = owner;
        ((versioned_tensor *)tensor)->deleter = delete_versioned;
    } else {
        ((DLManagedTensor *)tensor)->manager_ctx = owner;
        ((DLManagedTensor *)tensor)->deleter = delete_plain;
    }
    python_object *capsule =
        PyCapsule_New(tensor, versioned ? "dltensor_versioned" : "dltensor", destroy_capsule);
    if (capsule)
        Py_IncRef(owner);
    return capsule;
}
