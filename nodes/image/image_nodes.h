#pragma once

#include <vector>

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

NodeType emptyImage();
NodeType imageScale();
NodeType imageScaleBy();
NodeType imageScaleToTotalPixels();
NodeType imageScaleToMaxDimension();
NodeType resizeImageOrMask();
NodeType resizeAndPadImage();
NodeType imageUpscaleWithModel();
NodeType imageCrop();
NodeType imageRotate();
NodeType imageFlip();
NodeType imagePadForOutpaint();
NodeType inpaintCrop();
NodeType inpaintStitch();
NodeType imageCompositeMasked();
NodeType imageBlend();
NodeType imageStitch();
NodeType imageInvert();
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
          resizeImageOrMask(),
          resizeAndPadImage(),
          imageUpscaleWithModel(),
          imageCrop(),
          imageRotate(),
          imageFlip(),
          imagePadForOutpaint(),
          inpaintCrop(),
          inpaintStitch(),
          imageCompositeMasked(),
          imageBlend(),
          imageStitch(),
          imageInvert(),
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
