/* tandem-test-peer, the other process of a shared buffer.
 *
 * Usage: tandem-test-peer SELECTOR, with a socket as its standard input. It is sent an export with
 * the descriptors, and then tickets. For each it moves every byte of the buffer up by one place,
 * and replies with its own. */
#ifndef TANDEM_TESTS_PEER_H
#define TANDEM_TESTS_PEER_H

#include <tandem/share.h>

#include <string.h>
#include <sys/socket.h>

typedef struct parcel {
    struct iovec body;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
    struct msghdr message;
} parcel;

static inline void wrap_export(parcel *out, gpu_shared_export *exported, size_t descriptors)
{
    *out = (parcel){.body = {exported, sizeof *exported}};
    out->message = (struct msghdr){.msg_iov = &out->body,
                                   .msg_iovlen = 1,
                                   .msg_control = out->control,
                                   .msg_controllen = CMSG_SPACE(descriptors * sizeof(int))};
}

static inline bool send_export(int socket, gpu_shared_export *exported)
{
    parcel sent;
    size_t count = exported->semaphore_fd < 0 ? 1 : 2;
    wrap_export(&sent, exported, count);
    struct cmsghdr header = {CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(sent.control, &header, sizeof header);
    memcpy(sent.control + CMSG_LEN(0), (int[]){exported->memory_fd, exported->semaphore_fd},
           count * sizeof(int));
    return sendmsg(socket, &sent.message, MSG_NOSIGNAL) == sizeof *exported;
}

static inline bool receive_export(int socket, gpu_shared_export *exported)
{
    parcel received;
    wrap_export(&received, exported, 2);
    if (recvmsg(socket, &received.message, 0) != sizeof *exported)
        return false;
    memcpy(&exported->memory_fd, received.control + CMSG_LEN(0), sizeof(int));
    if (exported->semaphore_fd >= 0)
        memcpy(&exported->semaphore_fd, received.control + CMSG_LEN(sizeof(int)), sizeof(int));
    return true;
}

#endif
