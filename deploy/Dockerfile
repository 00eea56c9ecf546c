# From the repository's root: docker build -f deploy/Dockerfile -t mastery-tracker .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/mastery \
    && /opt/mastery/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home mastery
COPY --from=build /opt/mastery /opt/mastery
# Kernels are compiled for the CPU that they meet, on first use. /tmp is all that is written to.
ENV PATH=/opt/mastery/bin:$PATH \
    XDG_CACHE_HOME=/tmp/cache \
    MPLCONFIGDIR=/tmp/cache/matplotlib \
    PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001
WORKDIR /home/mastery
EXPOSE 6066
ENTRYPOINT ["mastery"]
CMD ["worker", "--host", "0.0.0.0"]
