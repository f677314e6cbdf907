/* Stands in for a Pi's kernel, under LD_PRELOAD, so that the real lgpio, libgpiod and picamera2 run.
 *
 * The board is the folder $PI_BOARD; board.py lays it out. Devices are files that hold their name.
 * A line has one owner across processes, as in the kernel.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/gpio.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct gpio_v2_line_request requests[1024]; /* by descriptor */

static int starts(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static const char *on_board(const char *path, char *buffer) {
    if (strcmp(path, "/dev") && strcmp(path, "/dev/") && !starts(path, "/dev/gpiochip") &&
        !starts(path, "/dev/video") && !starts(path, "/dev/dma_heap") &&
        !starts(path, "/proc/device-tree"))
        return path;
    snprintf(buffer, PATH_MAX, "%s%s", getenv("PI_BOARD"), path);
    return buffer;
}

static int open_state(const char *name, unsigned line, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%u", getenv("PI_BOARD"), name, line);
    return openat(AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

static void note(unsigned line, const char *what) {
    int log = open_state("history", line, O_WRONLY | O_APPEND | O_CREAT);
    dprintf(log, "%s\n", what);
    close(log);
}

static int level(const struct gpio_v2_line_request *request, unsigned index) {
    int grounded = open_state("grounded", request->offsets[index], O_RDONLY);
    if (grounded >= 0) return close(grounded), 0;
    return !!(request->config.flags & GPIO_V2_LINE_FLAG_BIAS_PULL_UP);
}

static int claim(struct gpio_v2_line_request *request) {
    unsigned line = request->offsets[0];
    __u64 flags = request->config.flags, high = 0;
    int edges = flags & (GPIO_V2_LINE_FLAG_EDGE_FALLING | GPIO_V2_LINE_FLAG_EDGE_RISING);
    int descriptor = open_state(edges ? "edges" : "owner", line, O_RDWR | O_CREAT);
    if (flock(descriptor, LOCK_EX | LOCK_NB)) return close(descriptor), errno = EBUSY, -1;
    for (unsigned n = 0; n < request->config.num_attrs; n++)
        if (request->config.attrs[n].attr.id == GPIO_V2_LINE_ATTR_ID_OUTPUT_VALUES)
            high = request->config.attrs[n].attr.values & 1;
    if (flags & GPIO_V2_LINE_FLAG_OUTPUT) note(line, high ? "1" : "0");
    else if (edges) note(line, edges == GPIO_V2_LINE_FLAG_EDGE_FALLING ? "falling" : "edges");
    else note(line, "input");
    request->fd = descriptor;
    requests[descriptor] = *request;
    return 0;
}

int ioctl(int descriptor, unsigned long command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *data = va_arg(arguments, void *);
    va_end(arguments);
    struct gpio_v2_line_values *values = data;
    struct gpio_v2_line_request *request = &requests[descriptor % 1024];
    switch ((unsigned)command) {
    case GPIO_GET_CHIPINFO_IOCTL:
        *(struct gpiochip_info *)data = (struct gpiochip_info){.name = "gpiochip", .lines = 54};
        return pread(descriptor, ((struct gpiochip_info *)data)->label, 31, 0) < 0;
    case GPIO_V2_GET_LINEINFO_IOCTL: {
        struct gpio_v2_line_info *info = data;
        info->flags = GPIO_V2_LINE_FLAG_INPUT;
        for (int n = 0; n < 1024; n++)
            if (requests[n].num_lines && requests[n].offsets[0] == info->offset)
                info->flags = requests[n].config.flags | GPIO_V2_LINE_FLAG_USED;
        return 0;
    }
    case GPIO_V2_GET_LINE_IOCTL:
        for (int n = 0; n < 1024; n++) /* an earlier claim of this line has been closed */
            if (requests[n].offsets[0] == ((struct gpio_v2_line_request *)data)->offsets[0])
                requests[n].num_lines = 0;
        return claim(data);
    case GPIO_V2_LINE_GET_VALUES_IOCTL:
        values->bits = 0;
        for (unsigned n = 0; n < request->num_lines; n++) values->bits |= level(request, n) << n;
        return 0;
    case GPIO_V2_LINE_SET_VALUES_IOCTL:
        if (!(request->config.flags & GPIO_V2_LINE_FLAG_OUTPUT)) return errno = EPERM, -1;
        return note(request->offsets[0], values->bits & 1 ? "1" : "0"), 0;
    case VIDIOC_QUERYCAP:
        return pread(descriptor, ((struct v4l2_capability *)data)->card, 31, 0) < 0;
    case DMA_HEAP_IOCTL_ALLOC: {
        struct dma_heap_allocation_data *allocation = data;
        allocation->fd = memfd_create("dma-buf", MFD_CLOEXEC);
        return ftruncate(allocation->fd, allocation->len);
    }
    case DMA_BUF_SET_NAME:
    case DMA_BUF_IOCTL_SYNC:
        return 0;
    }
    return syscall(SYS_ioctl, descriptor, command, data);
}

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    return openat(AT_FDCWD, on_board(path, (char[PATH_MAX]){0}), flags, mode);
}
int open64(const char *, int, ...) __attribute__((alias("open")));

DIR *opendir(const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return descriptor < 0 ? NULL : fdopendir(descriptor);
}

/* libgpiod insists on a character device that sysfs calls a GPIO chip. /dev/null plays it. */
static int status(const char *path, void *result, int flags) {
    char buffer[PATH_MAX];
    path = starts(path, "/dev/gpiochip") ? "/dev/null" : on_board(path, buffer);
    return fstatat(AT_FDCWD, path, result, flags);
}
int stat(const char *path, struct stat *result) { return status(path, result, 0); }
int stat64(const char *path, struct stat64 *result) { return status(path, result, 0); }
int lstat(const char *path, struct stat *result) { return status(path, result, AT_SYMLINK_NOFOLLOW); }
int __xstat(int version, const char *path, struct stat *result) { return stat(path, result); }
int __lxstat(int version, const char *path, struct stat *result) { return lstat(path, result); }

char *realpath(const char *path, char *result) {
    int chip = !strcmp(path, "/sys/dev/char/1:3/subsystem");
    char *found = chip ? strdup("/sys/bus/gpio") : canonicalize_file_name(path);
    if (!found || !result) return found;
    strcpy(result, found);
    return free(found), result;
}
