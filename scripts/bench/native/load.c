/* load PROTOCOL RATE DEPTH DESCRIPTOR... <BATCHES
 *
 * Sends batches of DEPTH pipelined requests over sockets that the caller has connected, one batch
 * at a time on each. A batch in the input is a native uint32_t length and then its bytes.
 *
 * Batch i is due i / RATE seconds after the start, and its latency runs from then until its last
 * reply. So the wait for a free connection counts, and a stall is charged to every batch that was
 * due during it. With a RATE of 0, a batch is due as soon as a connection is free.
 *
 * Prints the seconds that the whole run took, then each batch's latency in seconds. */
#include <err.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "replies.h"
#include "usage.h"

enum { MAX_CONNECTIONS = 64, REPLY_BUFFER_BYTES = 64 * 1024, FIRST_DESCRIPTOR_ARGUMENT = 4 };

struct batch {
    char *bytes;
    uint32_t size;
    double due, latency;
};

struct connection {
    struct batch *batch; /* NULL while the connection is free. */
    long awaited_replies;
    size_t buffered;
    int socket;
    char buffer[REPLY_BUFFER_BYTES + 1];
};

static struct batch *batches;
static size_t batch_count, sent_count, answered_count;
static struct connection connections[MAX_CONNECTIONS];
static int connection_count;
static reply_parser *parse_reply;
static double rate, began;
static long depth;

static void read_batches(void) {
    size_t capacity = 0;
    for (uint32_t size; fread(&size, sizeof size, 1, stdin) == 1;) {
        if (batch_count == capacity) {
            capacity = 2 * capacity + 1;
            batches = reallocarray(batches, capacity, sizeof *batches);
        }
        char *bytes = malloc(size);
        if (!batches || !bytes) err(EXIT_TOOL_FAILED, "cannot hold the batches");
        if (fread(bytes, size, 1, stdin) != 1) errx(EXIT_TOOL_FAILED, "a batch is cut short");
        batches[batch_count++] = (struct batch){.bytes = bytes, .size = size};
    }
}

static bool can_send(void) {
    return sent_count < batch_count && sent_count - answered_count < (size_t)connection_count;
}

static double next_due(double now) {
    return rate > 0 ? began + (double)sent_count / rate : now;
}

/* Connections take turns, because nginx closes one after 1,000 requests. */
static struct connection *next_free_connection(void) {
    static int turn;
    do turn = (turn + 1) % connection_count;
    while (connections[turn].batch);
    return &connections[turn];
}

static void send_due_batches(void) {
    while (can_send()) {
        double now = now_seconds(), due = next_due(now);
        if (due > now) return;
        struct batch *batch = &batches[sent_count++];
        struct connection *connection = next_free_connection();
        batch->due = due;
        connection->batch = batch;
        connection->awaited_replies = depth;
        if (send(connection->socket, batch->bytes, batch->size, MSG_NOSIGNAL) != (long)batch->size)
            err(EXIT_TOOL_FAILED, "cannot send a request");
    }
}

static void receive(struct connection *connection) {
    char *buffer = connection->buffer;
    size_t room = REPLY_BUFFER_BYTES - connection->buffered;
    if (room == 0) errx(EXIT_TOOL_FAILED, "a reply is longer than %d bytes", REPLY_BUFFER_BYTES);
    ssize_t received = recv(connection->socket, buffer + connection->buffered, room, 0);
    if (received < 0) err(EXIT_TOOL_FAILED, "cannot receive a reply");
    if (received == 0) errx(EXIT_TOOL_FAILED, "the server closed a connection");

    size_t size = connection->buffered + received, parsed = 0;
    buffer[size] = '\0';
    for (size_t length; (length = parse_reply(buffer + parsed, size - parsed)) > 0;) {
        parsed += length;
        connection->awaited_replies--;
    }
    connection->buffered = size - parsed;
    memmove(buffer, buffer + parsed, connection->buffered);
    if (connection->awaited_replies > 0) return;
    if (connection->awaited_replies < 0 || connection->buffered > 0)
        errx(EXIT_TOOL_FAILED, "the server sent more replies than it got requests");
    connection->batch->latency = now_seconds() - connection->batch->due;
    connection->batch = NULL;
    answered_count++;
}

/* Sleeps until a reply comes or a batch can go. Spinning would take a core from the server. */
static void await_replies(void) {
    struct pollfd polled[MAX_CONNECTIONS];
    int count = connection_count;
    for (int i = 0; i < count; i++)
        polled[i] = (struct pollfd){connections[i].batch ? connections[i].socket : -1, POLLIN, 0};
    double now = now_seconds(), wait = next_due(now) > now ? next_due(now) - now : 0;
    struct timespec timeout = {(time_t)wait, (long)((wait - (double)(time_t)wait) * 1e9)};
    if (ppoll(polled, count, can_send() ? &timeout : NULL, NULL) < 0)
        err(EXIT_TOOL_FAILED, "ppoll");
    for (int i = 0; i < count; i++)
        if (polled[i].revents) receive(&connections[i]);
}

static bool parse_arguments(int argc, char **argv) {
    connection_count = argc - FIRST_DESCRIPTOR_ARGUMENT;
    if (connection_count < 1 || connection_count > MAX_CONNECTIONS) return false;
    parse_reply = reply_parser_named(argv[1]);
    rate = strtod(argv[2], NULL);
    depth = strtol(argv[3], NULL, 10);
    for (int i = 0; i < connection_count; i++)
        connections[i].socket = (int)strtol(argv[FIRST_DESCRIPTOR_ARGUMENT + i], NULL, 10);
    return parse_reply && rate >= 0 && depth > 0;
}

int main(int argc, char **argv) {
    if (!parse_arguments(argc, argv))
        errx(EXIT_TOOL_FAILED, "usage: load PROTOCOL RATE DEPTH DESCRIPTOR... <BATCHES");
    read_batches();
    /* The default slack lets a timer fire 50 µs late, which would count as the server's latency. */
    if (prctl(PR_SET_TIMERSLACK, 1UL) != 0) err(EXIT_TOOL_FAILED, "cannot set the timer slack");

    began = now_seconds();
    while (answered_count < batch_count) {
        send_due_batches();
        await_replies();
    }
    printf("%.9f\n", now_seconds() - began);
    for (size_t i = 0; i < batch_count; i++) printf("%.9f\n", batches[i].latency);
    return 0;
}
