#pragma once

#include <vector>

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

NodeType emptyImage();
NodeType imageScale();
NodeType imageScaleBy();
NodeType imageScaleToTotalPixels();
NodeType imageScaleToMaxDimension();
NodeType resizeByShorterEdge();
NodeType resizeByLongerEdge();
NodeType resizeImageOrMask();
NodeType resizeAndPadImage();
NodeType imageUpscaleWithModel();
NodeType imageCrop();
NodeType imageCropToBox();
NodeType boundingBox();
NodeType centerCropImages();
NodeType randomCropImages();
NodeType imageRotate();
NodeType imageFlip();
NodeType imagePadForOutpaint();
NodeType inpaintCrop();
NodeType inpaintStitch();
NodeType imageCompositeMasked();
NodeType imageBlend();
NodeType imageStitch();
NodeType imageGrid();
NodeType imageInvert();
NodeType adjustBrightness();
NodeType adjustContrast();
NodeType normalizeImages();
NodeType splitImageChannels();
NodeType marigoldPostProcess();
NodeType colorTransfer();
NodeType imageBlur();
NodeType imageSharpen();
NodeType imageAddNoise();
NodeType imageQuantize();
NodeType morphology();
NodeType canny();
NodeType imageRgbToYuv();
NodeType imageYuvToRgb();
NodeType imageBatch();
NodeType batchImages();
NodeType repeatImageBatch();
NodeType imageFromBatch();
NodeType getImageSize();

inline std::vector<NodeType> imageNodes() {
  return {emptyImage(),
          imageScale(),
          imageScaleBy(),
          imageScaleToTotalPixels(),
          imageScaleToMaxDimension(),
          resizeByShorterEdge(),
          resizeByLongerEdge(),
          resizeImageOrMask(),
          resizeAndPadImage(),
          imageUpscaleWithModel(),
          imageCrop(),
          imageCropToBox(),
          boundingBox(),
          centerCropImages(),
          randomCropImages(),
          imageRotate(),
          imageFlip(),
          imagePadForOutpaint(),
          inpaintCrop(),
          inpaintStitch(),
          imageCompositeMasked(),
          imageBlend(),
          imageStitch(),
          imageGrid(),
          imageInvert(),
          adjustBrightness(),
          adjustContrast(),
          normalizeImages(),
          splitImageChannels(),
          marigoldPostProcess(),
          colorTransfer(),
          imageBlur(),
          imageSharpen(),
          imageAddNoise(),
          imageQuantize(),
          morphology(),
          canny(),
          imageRgbToYuv(),
          imageYuvToRgb(),
          imageBatch(),
          batchImages(),
          repeatImageBatch(),
          imageFromBatch(),
          getImageSize()};
}

}  // namespace gesso::nodes
