# podman build -t runner .    or    docker build -f Containerfile -t runner .
FROM docker.io/library/node:22-slim AS build
WORKDIR /runner
COPY package.json package-lock.json tsconfig.json ./
COPY scripts scripts
RUN npm ci --ignore-scripts
COPY schemas schemas
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM docker.io/library/node:22-slim
COPY --from=build /runner/package.json /runner/package.json
COPY --from=build /runner/node_modules /runner/node_modules
COPY --from=build /runner/dist /runner/dist
# The image's `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000
WORKDIR /data
ENTRYPOINT ["node", "/runner/dist/cli.js"]
