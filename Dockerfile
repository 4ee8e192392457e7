# Any image whose `python3` is 3.11 or later and has `venv` will do.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/basisfit/bin:$PATH
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY schemas schemas
COPY service service
RUN python3 -m venv /opt/basisfit \
    && pip install --quiet --constraint constraints.txt --upgrade pip \
    && pip install --quiet --constraint constraints.txt --build-constraint constraints.txt . \
    && pip uninstall --quiet --yes pip setuptools
RUN NUMBA_CACHE_DIR=/opt/basisfit/kernels python -m basisfit.http.warm_up \
    && chmod -R a+rX /opt/basisfit/kernels
COPY deploy/entrypoint.sh /opt/basisfit/bin/entrypoint.sh

FROM ${BASE_IMAGE}
COPY --from=build /opt/basisfit /opt/basisfit
# Huge pages spare a large body or upload most of its page faults.
ENV PATH=/opt/basisfit/bin:$PATH NUMBA_CACHE_DIR=/tmp/basisfit-kernels GLIBC_TUNABLES=glibc.malloc.hugetlb=1
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["sh", "/opt/basisfit/bin/entrypoint.sh"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
