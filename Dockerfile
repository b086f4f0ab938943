FROM node:24-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --ignore-scripts && npm pack --pack-destination /tmp

FROM node:24-slim
COPY --from=build /tmp/mcp-patchbay-*.tgz /tmp/
RUN npm install --global /tmp/mcp-patchbay-*.tgz pg@8 && rm /tmp/*.tgz && install -d -o node -g node -m 700 /data
USER node
ENV PATCHBAY_HOME=/data
VOLUME /data
EXPOSE 7410
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:7410/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["patchbay"]
CMD ["serve", "--host", "0.0.0.0"]
