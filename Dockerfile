# Builds, tests and installs MineSweeper, and runs scripts/do_all.sh. See docs/spec.md.
ARG BASE_IMAGE=debian:12

# A stage of its own, so that the servers and compilers that the tests install stay behind.
FROM ${BASE_IMAGE} AS tested
WORKDIR /minesweeper
COPY . .
RUN scripts/check.sh

# With every suite's packages in the image, an experiment needs no network.
FROM ${BASE_IMAGE}
WORKDIR /minesweeper
COPY --from=tested /minesweeper .
RUN for suite in cpu2006 cpu2017 open; do \
      scripts/do_all.sh --suite="$suite" packages library || exit; \
    done && make -C build install && ldconfig && rm -rf /var/lib/apt/lists/*
# Mount points for the user's volumes. Were they declared with VOLUME, buildah 1.28 could put empty
# ones in their place, hiding the ISO and keeping the results from the host.
RUN mkdir /spec /results
ENTRYPOINT ["scripts/do_all.sh", "--spec=/spec", "--results=/results", "--traces=/results/ps"]
