FROM python:3.14-slim

RUN useradd --create-home --uid 1000 upwell && install -d -o upwell /data
COPY requirements.txt /tmp/
RUN pip install --no-cache-dir -r /tmp/requirements.txt
COPY . /tmp/upwell
# requirements-dev.txt pins the version of the extra.
RUN pip install --no-cache-dir -c /tmp/upwell/requirements-dev.txt "/tmp/upwell[parquet]" && rm -r /tmp/upwell

USER upwell
RUN python -c "from detector.places.index import ensure_index; ensure_index()"
ENV UPWELL_HOME=/data HF_HOME=/data/encoders UPWELL_LOG=info PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
CMD ["upwell", "serve", "--host", "0.0.0.0"]
